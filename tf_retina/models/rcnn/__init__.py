"""Mask R-CNN (He et al., 2017), with torchvision's conventions and constants.

A box is (top, left, bottom, right) in pixels. Lists of boxes are padded to one length a batch.
"""
