"""Labels, tables, graphs and errors: the types that every algorithm works on."""
