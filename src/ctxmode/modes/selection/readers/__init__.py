"""Figma, Sketch and HTML as one kind of element, and the design tokens that they use. No I/O."""
