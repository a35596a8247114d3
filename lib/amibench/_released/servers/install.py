import sys

from amibench.storage.servers.install import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
