"""Why a row got its decision."""
