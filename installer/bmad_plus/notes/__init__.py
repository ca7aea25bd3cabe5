"""Read and edit Markdown notes in the shapes that people really write."""
