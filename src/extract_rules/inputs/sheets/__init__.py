"""Tables in every form become a sheet of raw cells, and cells become numbers or categories."""
