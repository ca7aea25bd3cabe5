"""What a team and a user have chosen for a project's notes: `config.yaml`, and the sources."""
