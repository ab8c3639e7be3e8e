"""Labels and scores, checked and paired: from arrays, frames and files."""
