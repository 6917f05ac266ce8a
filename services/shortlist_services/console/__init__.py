"""The console: pages for looking at the data, the lists and the models. They hold no script."""
