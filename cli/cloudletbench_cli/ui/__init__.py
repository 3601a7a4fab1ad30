"""The web page of `cloudletbench ui`, and its server."""
