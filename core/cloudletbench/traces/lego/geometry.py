"""Sizes of the board and the bricks, shared by the renderer and the backend."""

# The white card, inside its dark border.
CARD_WIDTH_MM = 210.0
CARD_HEIGHT_MM = 119.5
BORDER_MM = 4.0

DOT_PITCH_MM = 4.0
DOT_DIAMETER_MM = 2.4
DOT_COLUMNS = 49
DOT_ROWS = 29

# A model lies on its side, so one cell of a bitmap is a stud wide and a brick high.
CELL_WIDTH_MM = 8.0
CELL_HEIGHT_MM = 9.6
BRICK_DEPTH_MM = 8.0
STUD_WIDTH_MM = 4.8
STUD_HEIGHT_MM = 1.7
