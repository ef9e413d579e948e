"""`python -m extract_rules` is the `extract-rules` command."""

from extract_rules.cli.main import main

if __name__ == "__main__":
    main()
