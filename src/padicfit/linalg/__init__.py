"""Every elimination: modulo p, over Z_p and over Q."""
