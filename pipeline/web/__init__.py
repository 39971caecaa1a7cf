"""The web app: pages and a JSON API over the published dates. It opens no warehouse and takes no lock."""
