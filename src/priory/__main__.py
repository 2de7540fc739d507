"""`python -m priory` is the `priory` command."""

from priory.cli.app import main

if __name__ == "__main__":
    main()
