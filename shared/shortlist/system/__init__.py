"""What the product needs of its surroundings: the machine, files that appear whole, and S3."""
