"""What all pages share: the frame, who may enter, how values are written, and the pages for errors."""
