"""How well held-out scores discriminate, calibrate and hold up. Weights are honoured throughout."""
