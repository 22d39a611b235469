"""What the scripts that train and check the fitter share."""
