"""The figures of each part of the page. The template of the same name lays them out, and has the prose."""
