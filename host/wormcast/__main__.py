"""`python -m wormcast`"""

from wormcast.cli import main

raise SystemExit(main())
