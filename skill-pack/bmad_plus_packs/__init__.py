"""The packs, as Copier templates. This file only makes them importable data."""
