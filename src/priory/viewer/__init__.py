"""The page that `priory view` opens, and the server behind it."""
