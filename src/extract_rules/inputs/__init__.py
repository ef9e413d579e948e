"""Users' tables, theories and models, read into the neutral forms."""
