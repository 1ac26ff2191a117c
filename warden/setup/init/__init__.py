"""`warden init`: from a kubeconfig and a checkout to settings, and what must be set up around them."""
