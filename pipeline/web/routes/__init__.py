"""One module per resource, with its page and its JSON route. web/app.py registers them."""
