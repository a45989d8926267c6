#!/usr/bin/env python
from jobsvc.manage import main

if __name__ == "__main__":
    main()
