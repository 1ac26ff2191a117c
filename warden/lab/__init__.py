"""A local Kubernetes node and Gitea, with the demo and the benchmark that run on them.

`lab.py` starts and shares the two servers (`node.py`, `gitea.py`), whose programs `toolbox.py` installs.
`shop.py` deploys the template's example application there. The lab drives Warden from outside, through its
command line and HTTP as a user would, so that what passes here needs no hook in the product.
"""
