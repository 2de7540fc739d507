"""What an intervention would do: adjustment, identification, effects and counterfactuals."""
