from padicfit.arithmetic.exact import check_base, check_prime, prime_above

__all__ = ["check_base", "check_prime", "prime_above"]
