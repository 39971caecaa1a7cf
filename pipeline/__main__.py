"""`python -m pipeline` is the `crowdcred` command."""

from pipeline.cli.app import main

if __name__ == "__main__":
    main()
