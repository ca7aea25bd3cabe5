"""The hooks that an assistant runs. They run often, so each imports only what it turns out to need."""
