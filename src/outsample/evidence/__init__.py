"""What held-out predictions show, whichever models made them."""
