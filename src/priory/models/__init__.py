"""The classes that users hold. They check, label and delegate."""
