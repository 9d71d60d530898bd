"""Using a finished model: advice, and whether it should replace the champion."""
