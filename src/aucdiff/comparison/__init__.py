"""The main job: which gaps between models are real."""
