"""The page of `memory browse`: one HTML file that needs no server and no network."""
