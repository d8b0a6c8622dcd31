"""Mathematics on arrays. Nothing here knows of formulas or fits."""
