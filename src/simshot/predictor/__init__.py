"""The finished model that users load: predictions with intervals and a domain, and its stored form."""
