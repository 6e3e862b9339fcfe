"""How the shipped classifier is made: `python -m recipes --help`. Not part of the installed package."""
