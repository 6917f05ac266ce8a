"""A module for each part of the console. A page is a function from the site and a query to a `Page`."""
