"""The handlers of git, whose commands mean more than a table can say."""
