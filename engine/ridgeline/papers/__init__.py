"""The methods of the three papers that Ridgeline comes from. The default model uses none of them."""
