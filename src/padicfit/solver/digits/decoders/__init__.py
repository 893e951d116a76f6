"""List decoders: which choices of the next digit leave few enough rows wrong?"""
