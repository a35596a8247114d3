"""Install the database servers from conda-forge.

Usage: python -m amibench.servers.install FOLDER
"""

import sys

from amibench.storage.servers.install import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
