"""Tables, formulas, outcomes and design matrices: a DataFrame in, checked arrays out."""
