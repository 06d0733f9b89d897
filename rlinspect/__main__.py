import sys

from rlinspect.cli import main

if __name__ == "__main__":
    sys.exit(main())
