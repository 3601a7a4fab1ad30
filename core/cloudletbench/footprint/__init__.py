"""What an application costs, as the stand-in and the simulator play it."""
