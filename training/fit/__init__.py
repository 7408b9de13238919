"""The steps that change a backbone's weights."""
