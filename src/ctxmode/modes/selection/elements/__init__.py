"""The element that designs and pages are both read into, with its values, boxes and differences."""
