from langchain_team import team

graph = team()
