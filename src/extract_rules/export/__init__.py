"""Rules, trees and formulas written out for people and for other programs."""
