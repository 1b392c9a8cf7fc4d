"""Prints the review server's requests and replies as OpenAPI, from which `make lint` makes the page's types."""

import json
from unittest.mock import Mock

from surveytopics.review.guards import Keys
from surveytopics.review.server import application

if __name__ == "__main__":
    print(json.dumps(application(Mock(), Keys(), port=0).app.openapi()))
