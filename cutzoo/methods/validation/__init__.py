"""Does a cut rule predict new patients? By cross-validation, or in an outside cohort."""

from cutzoo.methods.validation.folds import cross_validate
from cutzoo.methods.validation.folds_result import CrossValidation
from cutzoo.methods.validation.outside import validate_rule
from cutzoo.methods.validation.outside_result import RuleValidation

__all__ = ["CrossValidation", "RuleValidation", "cross_validate", "validate_rule"]
